// Smooth outlines of the dominant regions, from their runs of cells.
//
// The borders between cells of different owners form one graph on the cells' corners. Smoothing
// that graph, and not each region by itself, leaves no gap or overlap between neighbours.
const SMOOTHINGS = 6;
const OUTSIDE = -1;
const TURNS = [1, 0, 3]; // left, straight on, right

/** For each owner, its closed loops as flat lists of x, y in cells from the bottom left. */
export function outlinesOf([owners, lengths], [rows, columns]) {
  // Corner c is the bottom left of cell c. A ring of cells outside the pitch closes every loop.
  const stride = columns + 2;
  const cells = new Int16Array((rows + 2) * stride).fill(OUTSIDE);
  for (let run = 0, at = 0; run < owners.length; at += lengths[run++]) {
    const start = (Math.floor(at / columns) + 1) * stride + (at % columns) + 1;
    cells.fill(owners[run], start, start + lengths[run]);
  }
  const loops = trace(cells, stride);
  const [x, y] = smooth(loops, stride, rows, columns);
  const outlines = new Map();
  for (const { owner, corners } of loops) {
    const points = [];
    for (const corner of corners) points.push(x[corner], y[corner]);
    outlines.set(owner, [...(outlines.get(owner) ?? []), points]);
  }
  return outlines;
}

/** Walks round each region, keeping it on the left. Headings are east, north, west, south. */
function trace(cells, stride) {
  const step = [1, stride, -1, -stride];
  const onLeft = [0, -1, -1 - stride, -stride];
  const walkedEast = new Uint8Array(cells.length);
  const loops = [];
  for (let start = stride; start < cells.length; start++) {
    const owner = cells[start];
    if (owner === OUTSIDE || owner === cells[start - stride] || walkedEast[start]) continue;
    const isBorder = (corner, heading) =>
      cells[corner + onLeft[heading]] === owner &&
      cells[corner + onLeft[(heading + 3) % 4]] !== owner;
    const corners = [];
    let [corner, heading] = [start, 0];
    do {
      corners.push(corner);
      if (heading === 0) walkedEast[corner] = 1;
      corner += step[heading];
      heading = (heading + TURNS.find((turn) => isBorder(corner, (heading + turn) % 4))) % 4;
    } while (corner !== start || heading !== 0);
    loops.push({ owner, corners });
  }
  return loops;
}

/** Each corner moves toward its neighbours. Those on the pitch's lines only slide along them. */
function smooth(loops, stride, rows, columns) {
  const size = (rows + 2) * stride;
  const [x, y] = [new Float32Array(size), new Float32Array(size)];
  for (const { corners } of loops) {
    for (const corner of corners) {
      x[corner] = (corner % stride) - 1;
      y[corner] = Math.floor(corner / stride) - 1;
    }
  }
  const [pull, links] = [new Float32Array(size), new Uint8Array(size)];
  for (const [axis, last] of [[x, columns], [y, rows]]) {
    for (let round = 0; round < SMOOTHINGS; round++) {
      for (const { corners } of loops) {
        let before = corners.at(-1);
        for (const corner of corners) {
          pull[corner] += axis[before] - axis[corner];
          pull[before] += axis[corner] - axis[before];
          links[corner]++;
          links[before]++;
          before = corner;
        }
      }
      for (const { corners } of loops) {
        for (const corner of corners) {
          const isFree = links[corner] && axis[corner] > 0 && axis[corner] < last;
          if (isFree) axis[corner] += (0.6 * pull[corner]) / links[corner];
          pull[corner] = links[corner] = 0;
        }
      }
    }
  }
  return [x, y];
}

# shellcheck shell=bash
# Defines the functions with which the other scripts install their dependencies.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# ensure_package CHECK DEBIAN_PACKAGE HOMEBREW_PACKAGE
# Installs the system package, unless the shell command CHECK succeeds.
ensure_package() {
  local check=$1 debian_package=$2 homebrew_package=$3
  eval "$check" >/dev/null 2>&1 && return
  local as_root=(env)
  ((EUID == 0)) || as_root=(sudo -n env)
  if command -v apt-get >/dev/null && "${as_root[@]}" apt-get update -qq; then
    echo "Installing $debian_package"
    "${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "$debian_package" >/dev/null || true
  elif command -v brew >/dev/null; then
    brew install "$homebrew_package" || true
  fi
  eval "$check" >/dev/null 2>&1 && return
  echo "Please install $debian_package:" \
    "'sudo apt-get install $debian_package', or 'brew install $homebrew_package'" >&2
  exit 1
}

# ensure_python VERSION
# Installs pythonVERSION with its venv module, unless it is available.
ensure_python() {
  ensure_package "(cd '$root' && python$1 -c 'import ensurepip')" "python$1-venv" "python@$1"
}

# find_python
# Prints the path of a Python 3.14 or later that can create a virtual environment, or fails.
find_python() {
  local candidate
  local probe='import ensurepip, sys; assert sys.version_info >= (3, 14); print(sys.executable)'
  for candidate in python3.15 python3 python3.14 python; do
    # In the checkout, pyenv would offer only the version in .python-version.
    (cd / && "$candidate" -c "$probe" 2>/dev/null) && return
  done
  return 1
}

# install_touchline VENV [EXTRA]
# Installs the checkout in VENV, unless pyproject.toml is unchanged, and puts VENV on PATH.
install_touchline() {
  local venv=$1 extra=${2:-}
  local stamp=$venv/installed-${extra:-core}
  if ! cmp -s "$root/pyproject.toml" "$stamp"; then
    echo "Installing Touchline in ${venv#"$root"/}"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
      --editable "$root${extra:+[$extra]}"
    cp "$root/pyproject.toml" "$stamp"
  fi
  PATH=$venv/bin:$PATH
}

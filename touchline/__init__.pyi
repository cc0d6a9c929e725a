# These are the public names. `__init__.py` reads this file, and imports each one on first use.
from touchline.offline.clustering.facilities.metrics import cluster_quality as cluster_quality
from touchline.offline.clustering.facilities.solve import facility_location as facility_location
from touchline.offline.clustering.frechet.matrix import frechet_matrix as frechet_matrix
from touchline.offline.clustering.kl_center import kl_center as kl_center
from touchline.offline.flow.criteria import Criterion as Criterion
from touchline.offline.flow.solve import flow_diagram as flow_diagram
from touchline.operators.errors import InputError as InputError
from touchline.operators.errors import TouchlineError as TouchlineError
from touchline.operators.formation.alignment import align_roles as align_roles
from touchline.operators.formation.classification import name_formation as name_formation
from touchline.operators.passes.model import completion_probability as completion_probability
from touchline.operators.space.regions import dominant_regions as dominant_regions
from touchline.replay.analyse import analyse as analyse
from touchline.replay.ingest.producer import Producer as Producer
from touchline.replay.load import load as load

from . import archive as archive
from . import keras_net as keras_net
from . import manifest as manifest
from . import requirements as requirements
from . import saved_model as saved_model
from . import verification as verification
from . import versions as versions
from . import warm_up as warm_up

from .data.dataset import Data as Data
from .errors import InputError as InputError

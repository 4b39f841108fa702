from .contents import describe as describe
from .signature import is_model_file as is_model_file
from .storing import load as load
from .storing import save as save

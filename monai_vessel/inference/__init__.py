"""From a trained bundle and photographs to masks. Only `inferer` and `workflow` import torch as they load."""

"""Inpainters after published ones. Their default arguments are the papers' sizes."""

from unmask.networks.baselines.context_encoder import ContextEncoder
from unmask.networks.baselines.edgeconnect import EdgeConnect
from unmask.networks.baselines.gated import DeepFill
from unmask.networks.baselines.gfc import Gfc
from unmask.networks.baselines.glcic import Glcic
from unmask.networks.baselines.lama import Lama
from unmask.networks.baselines.mrgan import MrGan
from unmask.networks.baselines.pconv import PartialUNet
from unmask.networks.baselines.rmnet import RmNet

BASELINES = (ContextEncoder, Glcic, Gfc, PartialUNet, DeepFill, EdgeConnect, RmNet, MrGan, Lama)

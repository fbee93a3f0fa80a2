# @package method
# Google's 256 px DDPM of CelebA-HQ, from the hub, for repaint, ddnm, ddrm and copaint.
weights: hf://google/ddpm-celebahq-256
crop: ffhq

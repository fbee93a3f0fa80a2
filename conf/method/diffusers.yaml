# An inpainting pipeline of diffusers. Its other settings are added as in +method.guidance_scale=5.
_target_: unmask.inpainters.diffusion.foreign.DiffusersInpainter
weights: null  # the pipeline's folder or hf://owner/name
variant: null  # such as fp16, where that is the only safetensors copy
prompt: a photograph of a person's face  # for pipelines that take one
steps: 30
size: null  # of the crop; null is the pipeline's own
crop: unmask  # or ffhq

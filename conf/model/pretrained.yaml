# A Hugging Face encoder-decoder or language model, by name or folder. Needs the `pretrained` extra.
_target_: metacomp.lightning_modules.models.pretrained.Pretrained
name: google-t5/t5-small
revision: null  # a branch, tag or commit on the hub
lora_rank: null  # a number trains adapters of that rank, and nothing else

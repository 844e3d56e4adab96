# dataset.folder is what fairseq's prepare-wmt14en2de.sh leaves.
defaults: [iwslt14, _self_]
name: wmt14
source: en
target: de
bpe_size: 40000

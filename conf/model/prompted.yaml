# A language model that is shown training examples. `kernel` chooses them: bm25, uniform, or another of the source.
_target_: metacomp.lightning_modules.prompting.prompted.Prompted
name: ???  # a Hugging Face name or folder, or the name that the server knows
address: null  # of a server with the OpenAI protocol, such as http://localhost:8000/v1. null: run it in this process
revision: null
shots: 8
similarity: ${kernel.similarity}
cover: false  # true chooses examples that together cover the source's words
instruction: Translate each input. Give only its output.
template: "Input: {source}\nOutput: {target}"
context: null  # the most tokens of a prompt and its reply. null: the model's own limit
longest_reply: null  # tokens. null: about twice train's longest target
at_once: 8  # requests side by side, or prompts in a batch

similarity: null

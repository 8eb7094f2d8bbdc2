"""Documents and the search of them: readers, chunks, embedders, rerankers and the index."""

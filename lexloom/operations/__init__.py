"""What is no flow: import, extend, evaluate, collocates, and what comes before and after a run."""

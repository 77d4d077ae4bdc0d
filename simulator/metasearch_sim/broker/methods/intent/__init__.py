"""The personaliser `intent`: a model of what each search is for, learned from everyone by online EM."""

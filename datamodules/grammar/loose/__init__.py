"""Loose rules, for natural language: a piece of the target goes with any words, at a learned price.

This is a hybrid tree model (Lu, Ng, Lee & Zettlemoyer 2008), trained by EM and then on the conditional likelihood.
"""

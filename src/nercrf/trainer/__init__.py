"""Fitting a model to examples. It knows no recipe, stage, file or teacher.

examples -> plan -> loader -> StepInputs -> step -> callbacks
"""

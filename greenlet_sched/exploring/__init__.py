"""Tries other schedules for a program: one by hand with the stepper, or all with `explore`."""

"""The checks, one module a lesson. Each function has the name of the exercise that it judges."""

"""Batch trajectory optimisation: iterative LQR with an augmented Lagrangian, in vector lanes."""

from doi_train.solver.batch import solve
from doi_train.solver.ilqr import Solver
from doi_train.solver.problem import Problem
from doi_train.solver.solutions import Solutions

__all__ = ["Problem", "Solutions", "Solver", "solve"]

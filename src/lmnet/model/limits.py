"""Sizes past which lmnet refuses at once. Each lies well above real use."""

MAX_INPUTS = 1_000
MAX_OUTPUTS = 200
MAX_DEGREE = 10
MAX_TERMS = 2_000  # of one local model
MAX_MODELS = 2_000  # of one tree or set of Gaussians
MAX_MOMENT_CELLS = 10_000_000  # local models times (terms + outputs)²
MAX_MAGNITUDE = 1e150  # of a training value, so that its square is finite
MAX_JOINT_PARAMETERS = 12_000  # estimated together, in one dense system
MAX_FILE_BYTES = 500_000_000  # of a model file
MAX_MEMBERS = 200  # of a committee
MAX_JOINT_ENTRIES = 30_000_000  # in the factor of a sparse one
MAX_LATTICE_AXES = 10  # a row lies in 2 ** axes cells
MAX_CHILDREN = 20  # of a fractal unit, along one axis
MAX_WEIGHT = 1e30
MAX_STATES = 2_000  # of a dynamic model, past inputs and outputs included
MAX_ORDER = 40  # the states of a state-space model
MAX_LAGS = 300  # that the network of a NARX model sees
MAX_CHANNELS = 50  # inputs, or outputs, of a dynamic model
MAX_DYNAMIC_MODELS = 100
MAX_STEPS = 100_000_000  # of a simulation without inputs
MAX_BATCH = 1_000  # points that a learner is asked for at once
MAX_BUDGET = 100_000
MAX_DESIGN = 20_000  # points of a space-filling design
MAX_SIGNAL = 10_000_000  # samples of a test signal
MAX_PLANNED = 100_000  # samples of an input that is designed for a model

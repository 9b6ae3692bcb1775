"""HybridRNN: a stack of one kind of recurrent cell, as in HyperTS."""

from typing import TYPE_CHECKING, ClassVar, Literal

from tsext.core import Classifier, Regressor, Settings, param
from tsext.nn import NeuralCore, NeuralForecaster, NeuralSupervised, linear_start_param

if TYPE_CHECKING:
    from torch import nn


_TINY = {"d_model": 4, "max_steps": 1}


class HybridRNNCore(NeuralCore):
    """The parameters of the network, which every task shares.

    References
    ----------
    The model of this name in HyperTS (DataCanvasIO/HyperTS).
    """

    cell: Literal["rnn", "gru", "lstm"] = param(
        "gru", "The recurrent cell.", search=("gru", "lstm")
    )
    d_model: int = param(64, "Units in each layer.", at_least=1, search=(32, 64, 128))
    n_layers: int = param(1, "Stacked layers.", at_least=1, search=(1, 2))
    dropout: float = param(0.1, "Share of each layer's outputs dropped.", at_least=0, below=1)

    def _recurrent_network(self, n_inputs: int, n_outputs: int) -> "nn.Module":
        from tsext_builtin.hybridrnn.network import RecurrentNetwork

        sizes = self.cell, self.d_model, self.n_layers, self.dropout
        return RecurrentNetwork(n_inputs, n_outputs, *sizes)


class HybridRNN(HybridRNNCore, NeuralSupervised):
    """What the classifier and the regressor share."""

    learning_rate: float = 1e-2
    batch_size: int = 32
    validation_size: int | float = 0.1

    test_params: ClassVar[Settings] = ({**_TINY, "cell": "lstm"}, {**_TINY, "n_layers": 2})

    def build_network(self) -> "nn.Module":
        return self._recurrent_network(self.n_channels, self.n_outputs)


class HybridRNNClassifier(HybridRNN, Classifier):
    """Classify from the last state of a stack of Elman, GRU or LSTM cells."""


class HybridRNNRegressor(HybridRNN, Regressor):
    """Regress on the last state of a stack of Elman, GRU or LSTM cells."""


class HybridRNNForecaster(HybridRNNCore, NeuralForecaster):
    """Forecast a whole chunk from the last state of a stack of Elman, GRU or LSTM cells."""

    learning_rate: float = 3e-3
    linear_start: bool = linear_start_param()

    test_params = (
        {**_TINY, "input_chunk_length": 4, "cell": "lstm", "likelihood": "student_t"},
        {**_TINY, "input_chunk_length": 4, "output_chunk_length": 2},
    )

    def build_network(self) -> "nn.Module":
        from tsext_builtin.hybridrnn.network import ForecastNetwork

        _, horizon, n_channels, n_past, n_future = self.shape
        recurrent = self._recurrent_network(n_channels + n_past + n_future, horizon * n_channels)
        return ForecastNetwork(self.shape, recurrent)

"""A model as an ONNX graph. Only this package imports ``onnx``, which is optional.

``models`` puts three steps together: ``inputs`` turns raw columns into the encoded matrix,
``forests`` turns that into outputs (finding leaves with ``routing``), and the outputs are decoded.
``graph`` is what they all write to.
"""

"""Faults in what a client sent. Each message names the input, the cause and the mend."""


class InputError(Exception):
    pass


class UnsupportedFormatError(InputError):
    pass


class TooLargeError(InputError):
    pass

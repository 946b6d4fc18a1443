"""Random kernels. They need not be free of undefined behaviour: the host's sanitiser drops the runs that have any."""

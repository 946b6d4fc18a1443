"""A differential test: what the product predicts of a kernel, against what the kernel does when it runs.

Each file of random kernels is compiled three times: to SPIR-V with and without early optimisations, and to a
host program that records every access and loop. The product sees only the SPIR-V, and we see only its JSON.

    generate/   seed -> C++
    kernel.h    the macros that vanish on the device and record on the host
    batch       C++ -> two modules and a recording
    recording   what the host program printed
    oracle      a recording -> the ports that no optimiser could save
    answers     a module -> what the product says of it
    laws        answers and a recording -> violations
    reduce      a kernel that breaks a law -> a smaller one
"""

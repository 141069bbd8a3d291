"""Everything that touches Numba or LLVM. Only `compiler` imports this package, and only if Numba is on."""

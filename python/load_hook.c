// Tells offblas of each shared object that is loaded after `import offblas`.
//
// The C runtime's start-up code in every object calls this hook for gprof, if the global scope has
// it. It is a library of its own so that nothing else of offblas need be in that scope.

void (*offblas_load_hook)(const void* address);

void __gmon_start__(void) {
  if (offblas_load_hook != 0) offblas_load_hook(__builtin_return_address(0));
}

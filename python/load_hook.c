// Tells offblas about each shared object that is loaded after `import offblas`, so that offblas can
// redirect the object's BLAS calls.
//
// The C runtime's start-up code in every shared object calls __gmon_start__, a hook meant for
// gprof, if the global symbol scope defines it. The hook is a separate library so that the rest of
// offblas, with its BLAS names, can stay out of that scope.

// The callback that liboffblas.so installs. It receives an address inside the newly loaded object.
void (*offblas_load_hook)(const void* address);

void __gmon_start__(void) {
  if (offblas_load_hook != 0) offblas_load_hook(__builtin_return_address(0));
}

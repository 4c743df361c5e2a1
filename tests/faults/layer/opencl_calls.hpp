#pragma once

// Every OpenCL function that the worker imports. A test compares the two.
// clang-format off
#define OPENCL_CALLS(X) \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) \
  X(clCreateContext) X(clCreateKernel) X(clCreateProgramWithBinary) \
  X(clCreateProgramWithSource) X(clEnqueueMapBuffer) X(clEnqueueNDRangeKernel) \
  X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clFlush) \
  X(clGetDeviceIDs) X(clGetDeviceInfo) X(clGetEventInfo) \
  X(clGetKernelWorkGroupInfo) X(clGetPlatformIDs) X(clGetPlatformInfo) \
  X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue) \
  X(clReleaseContext) X(clReleaseDevice) X(clReleaseEvent) \
  X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram) \
  X(clRetainCommandQueue) X(clRetainDevice) X(clRetainEvent) \
  X(clSetKernelArg) X(clWaitForEvents) X(clEnqueueUnmapMemObject) \
  X(clGetEventProfilingInfo) X(clEnqueueBarrierWithWaitList) X(clFinish) \
  X(clRetainProgram) X(clEnqueueCopyBuffer) X(clGetMemObjectInfo)
// clang-format on

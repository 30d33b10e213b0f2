// Runs the kernel `run` of an OpenCL C file once, for a comparison with Oclgrind.
//
//   oclgrind-host FILE GROUPS GROUP_SIZE ARGUMENT...
//
// An ARGUMENT is `buffer:FILE`, `image:WIDTH:FILE` (square, RGBA float) or `sampler` (linear, repeating).
// Each buffer is written back to its file. The CPU seconds of the dispatch go to standard output.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void check(cl_int status) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "OpenCL error %d\n", status);
    exit(1);
  }
}

static char *contents(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  check(file ? CL_SUCCESS : CL_INVALID_VALUE);
  fseek(file, 0, SEEK_END);
  char *bytes = calloc((*size = ftell(file)) + 1, 1);
  rewind(file);
  check(fread(bytes, 1, *size, file) == *size ? CL_SUCCESS : CL_INVALID_VALUE);
  fclose(file);
  return bytes;
}

int main(int argc, char **argv) {
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  size_t size, local = atoi(argv[3]), global = local * atoi(argv[2]), sizes[argc];
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  const char *source = contents(argv[1], &size);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "run", &status);
  check(status);

  void *arguments[argc];
  for (int n = 4; n < argc; n++) {
    char *path = strrchr(argv[n], ':'), *bytes = path ? contents(path + 1, &sizes[n]) : NULL;
    if (argv[n][0] == 'b') {
      arguments[n] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[n], bytes, &status);
    } else if (argv[n][0] == 'i') {
      cl_image_format format = {CL_RGBA, CL_FLOAT};
      size_t width = atoi(argv[n] + strlen("image:"));
      cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, width, width};
      arguments[n] = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, bytes, &status);
    } else {
      arguments[n] = clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, &status);
    }
    check(status);
    check(clSetKernelArg(kernel, n - 4, sizeof(void *), &arguments[n]));
  }

  clock_t start = clock();
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
  check(clFinish(queue));
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);

  for (int n = 4; n < argc; n++) {
    if (argv[n][0] == 'b') {
      char *bytes = malloc(sizes[n]);
      check(clEnqueueReadBuffer(queue, arguments[n], CL_TRUE, 0, sizes[n], bytes, 0, NULL, NULL));
      FILE *file = fopen(strchr(argv[n], ':') + 1, "wb");
      fwrite(bytes, 1, sizes[n], file);
      fclose(file);
    }
  }
  return 0;
}

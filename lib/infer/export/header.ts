/** The header of every exported model. java/src/main/c holds a copy. */
export const HEADER =
  `/* The C API of a model exported by Neuroloom. Every model has the same one.
 *
 * No function aborts or prints. One that can fail returns a status and, if
 * "error" is not NULL, writes the cause there. A predictor serves one thread
 * at a time; make a clone for each further thread.
 */
#ifndef NEUROLOOM_MODEL_H
#define NEUROLOOM_MODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NL_API_VERSION 1

typedef enum {
  NL_OK = 0,
  NL_BAD_ARGUMENT = 1, /* a NULL pointer, an index out of range, a bad value */
  NL_BAD_WEIGHTS = 2,  /* unreadable, damaged, or those of another export */
  NL_BAD_SHAPE = 3,    /* a shape that was not exported */
  NL_BAD_STATE = 4,    /* a run before its inputs, an output before a run */
  NL_OUT_OF_MEMORY = 5,
  NL_UNSUPPORTED_CPU = 6
} nl_status;

typedef enum {
  NL_BOOL = 0, NL_U8 = 1, NL_I8 = 2, NL_U16 = 3, NL_I16 = 4, NL_U32 = 5,
  NL_I32 = 6, NL_I64 = 7, NL_F16 = 8, NL_F32 = 9, NL_F64 = 10
} nl_type;

typedef struct { char message[1024]; } nl_error;

/* An input or an output. Names are UTF-8. */
typedef struct { const char *name; nl_type type; } nl_port;

typedef struct {
  int32_t input_count, output_count;
  const nl_port *inputs, *outputs;
  const char *settings; /* what was fixed at export, a "name: value" a line */
} nl_model;

/* A row-major view of memory that the predictor owns until it is destroyed. */
typedef struct {
  int32_t rank;
  const int64_t *shape;
  void *data;
  size_t bytes;
} nl_tensor;

/* The time spent in one step since profiling was switched on. */
typedef struct { const char *name; int64_t calls; double total_ms; } nl_step;

typedef struct nl_predictor nl_predictor;

/* The NL_API_VERSION that the library was built with. Call this first. */
int32_t nl_api_version(void);

const nl_model *nl_describe(void);

nl_status nl_create(const char *weights_path, nl_predictor **predictor,
                    nl_error *error);

/* The clone shares the weights, has its own buffers, and may outlive this. */
nl_status nl_clone(const nl_predictor *predictor, nl_predictor **clone,
                   nl_error *error);

/* NULL is allowed. */
void nl_destroy(nl_predictor *predictor);

/* Sets the shape of an input and gives the buffer to fill. A NULL shape keeps
 * the current one, which at first is the first that was exported. */
nl_status nl_input(nl_predictor *predictor, int32_t index, int32_t rank,
                   const int64_t *shape, nl_tensor *tensor, nl_error *error);

nl_status nl_run(nl_predictor *predictor, nl_error *error);

/* An output of the last run. The next run overwrites it. */
nl_status nl_output(const nl_predictor *predictor, int32_t index,
                    nl_tensor *tensor, nl_error *error);

/* Frees intermediate results until the next run. Inputs and outputs stay. */
void nl_shrink(nl_predictor *predictor);

/* Switches the timing of steps on or off, and clears the times. */
void nl_profile(nl_predictor *predictor, int32_t enabled);

/* Steps count from 0; past the last, the status is NL_BAD_ARGUMENT. */
nl_status nl_step_time(const nl_predictor *predictor, int32_t index,
                       nl_step *step, nl_error *error);

#ifdef __cplusplus
}
#endif
#endif
`;

/* The bridge from org.neuroloom.inference.Native to any exported model.
 *
 * Java checks indices, lengths and types and holds the predictor's lock, so
 * this file only loads libraries and turns statuses into exceptions. Text
 * crosses as UTF-8 byte arrays: JNI's own strings are not quite UTF-8.
 */
#include <dlfcn.h>
#include <jni.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "neuroloom_model.h"

#define NATIVE(result, name) \
  JNIEXPORT result JNICALL Java_org_neuroloom_inference_Native_##name

#define FOR_EACH_FUNCTION(X) \
  X(nl_describe) X(nl_create) X(nl_clone) X(nl_destroy) X(nl_input) X(nl_run) \
  X(nl_output) X(nl_shrink) X(nl_profile) X(nl_step_time)

enum { MAX_RANK = 16, BAD_LIBRARY = 100 };

/* A predictor and the library that it came from, which each session keeps
 * loaded through the loader's own count. */
typedef struct {
  void *library;
  char *path;
  nl_predictor *predictor;
#define FIELD(name) __typeof__(name) *name;
  FOR_EACH_FUNCTION(FIELD)
} session;

static atomic_long open_sessions;

static session *session_of(jlong handle) { return (session *)(intptr_t)handle; }

static jbyteArray to_bytes(JNIEnv *env, const char *text) {
  jsize length = (jsize)strlen(text);
  jbyteArray bytes = (*env)->NewByteArray(env, length);
  if (bytes) {
    (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte *)text);
  }
  return bytes;
}

static char *from_bytes(JNIEnv *env, jbyteArray bytes) {
  jsize length = (*env)->GetArrayLength(env, bytes);
  char *text = calloc((size_t)length + 1, 1);
  if (text) (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)text);
  return text;
}

/* Whether the status is a failure, in which case an exception is pending. */
static int failed(JNIEnv *env, jclass native, int status, const nl_error *error) {
  if (status == NL_OK) return 0;
  jmethodID fail = (*env)->GetStaticMethodID(env, native, "fail", "(I[B)V");
  jbyteArray message = fail ? to_bytes(env, error->message) : NULL;
  if (message) (*env)->CallStaticVoidMethod(env, native, fail, status, message);
  return 1;
}

static void release(session *s) {
  if (!s) return;
  if (s->predictor) s->nl_destroy(s->predictor);
  if (s->library) dlclose(s->library);
  free(s->path);
  free(s);
}

static int refuse(nl_error *error, const session *s, const char *reason) {
  snprintf(error->message, sizeof error->message, "Cannot load %s: %s", s->path,
           reason);
  return BAD_LIBRARY;
}

static int load(session *s, nl_error *error) {
  s->library = dlopen(s->path, RTLD_NOW | RTLD_LOCAL);
  if (!s->library) return refuse(error, s, dlerror());
  int32_t (*version)(void) = (int32_t(*)(void))dlsym(s->library, "nl_api_version");
  if (!version) {
    return refuse(error, s, "it was not written by neuroloom export");
  }
  if (version() != NL_API_VERSION) {
    char reason[128];
    snprintf(reason, sizeof reason,
             "it has C API version %d, and this jar speaks version %d",
             (int)version(), NL_API_VERSION);
    return refuse(error, s, reason);
  }
#define FIND(name)                                          \
  s->name = (__typeof__(name) *)dlsym(s->library, #name);   \
  if (!s->name) return refuse(error, s, "it lacks " #name);
  FOR_EACH_FUNCTION(FIND)
  return NL_OK;
}

/* Takes "path". Clones "original" if there is one, else reads "weights". */
static jlong start(JNIEnv *env, jclass native, char *path, const char *weights,
                   const session *original) {
  nl_error error = {"Out of memory"};
  int status = NL_OUT_OF_MEMORY;
  session *s = calloc(1, sizeof *s);
  if (s) s->path = path;
  else free(path);
  if (s && path && (weights || original)) status = load(s, &error);
  if (status == NL_OK) {
    status = original ? s->nl_clone(original->predictor, &s->predictor, &error)
                      : s->nl_create(weights, &s->predictor, &error);
  }
  if (failed(env, native, status, &error)) {
    release(s);
    return 0;
  }
  open_sessions++;
  return (jlong)(intptr_t)s;
}

NATIVE(jlong, open)(JNIEnv *env, jclass native, jbyteArray library,
                    jbyteArray weights) {
  char *weights_path = from_bytes(env, weights);
  jlong handle = start(env, native, from_bytes(env, library), weights_path, NULL);
  free(weights_path);
  return handle;
}

NATIVE(jlong, copy)(JNIEnv *env, jclass native, jlong handle) {
  const session *s = session_of(handle);
  return start(env, native, strdup(s->path), NULL, s);
}

NATIVE(void, close)(JNIEnv *env, jclass native, jlong handle) {
  release(session_of(handle));
  open_sessions--;
}

NATIVE(jlong, openSessions)(JNIEnv *env, jclass native) { return open_sessions; }

NATIVE(jbyteArray, settings)(JNIEnv *env, jclass native, jlong handle) {
  return to_bytes(env, session_of(handle)->nl_describe()->settings);
}

NATIVE(jint, portCount)(JNIEnv *env, jclass native, jlong handle, jboolean input) {
  const nl_model *model = session_of(handle)->nl_describe();
  return input ? model->input_count : model->output_count;
}

static const nl_port *port(jlong handle, jboolean input, jint index) {
  const nl_model *model = session_of(handle)->nl_describe();
  return (input ? model->inputs : model->outputs) + index;
}

NATIVE(jbyteArray, portName)(JNIEnv *env, jclass native, jlong handle,
                             jboolean input, jint index) {
  return to_bytes(env, port(handle, input, index)->name);
}

NATIVE(jint, portType)(JNIEnv *env, jclass native, jlong handle, jboolean input,
                       jint index) {
  return port(handle, input, index)->type;
}

NATIVE(void, reshape)(JNIEnv *env, jclass native, jlong handle, jint index,
                      jlongArray shape) {
  session *s = session_of(handle);
  jsize rank = (*env)->GetArrayLength(env, shape);
  int64_t extents[MAX_RANK];
  nl_tensor tensor;
  nl_error error = {"A shape has at most 16 axes"};
  int status = NL_BAD_SHAPE;
  if (rank <= MAX_RANK) {
    (*env)->GetLongArrayRegion(env, shape, 0, rank, (jlong *)extents);
    status = s->nl_input(s->predictor, index, rank, extents, &tensor, &error);
  }
  failed(env, native, status, &error);
}

static int view(JNIEnv *env, jclass native, jlong handle, jboolean input,
                jint index, nl_tensor *tensor) {
  session *s = session_of(handle);
  nl_error error;
  int status = input ? s->nl_input(s->predictor, index, 0, NULL, tensor, &error)
                     : s->nl_output(s->predictor, index, tensor, &error);
  return !failed(env, native, status, &error);
}

NATIVE(jlongArray, shape)(JNIEnv *env, jclass native, jlong handle,
                          jboolean input, jint index) {
  nl_tensor tensor;
  if (!view(env, native, handle, input, index, &tensor)) return NULL;
  jlongArray shape = (*env)->NewLongArray(env, tensor.rank);
  if (shape) {
    (*env)->SetLongArrayRegion(env, shape, 0, tensor.rank,
                               (const jlong *)tensor.shape);
  }
  return shape;
}

NATIVE(jobject, data)(JNIEnv *env, jclass native, jlong handle, jboolean input,
                      jint index) {
  nl_tensor tensor;
  if (!view(env, native, handle, input, index, &tensor)) return NULL;
  return (*env)->NewDirectByteBuffer(env, tensor.data, (jlong)tensor.bytes);
}

NATIVE(void, run)(JNIEnv *env, jclass native, jlong handle) {
  session *s = session_of(handle);
  nl_error error;
  failed(env, native, s->nl_run(s->predictor, &error), &error);
}

NATIVE(void, shrink)(JNIEnv *env, jclass native, jlong handle) {
  session *s = session_of(handle);
  s->nl_shrink(s->predictor);
}

NATIVE(void, profile)(JNIEnv *env, jclass native, jlong handle) {
  session *s = session_of(handle);
  s->nl_profile(s->predictor, 1);
}

NATIVE(jbyteArray, step)(JNIEnv *env, jclass native, jlong handle, jint index,
                         jdoubleArray figures) {
  session *s = session_of(handle);
  nl_step step;
  if (s->nl_step_time(s->predictor, index, &step, NULL) != NL_OK) return NULL;
  jdouble values[2] = {(jdouble)step.calls, step.total_ms};
  (*env)->SetDoubleArrayRegion(env, figures, 0, 2, values);
  return to_bytes(env, step.name);
}

/** Non-maximum suppression on the host, and the MLU model. */
import host from "./nms/host.ts";
import mlu from "./nms/mlu.ts";

export default [host, mlu];

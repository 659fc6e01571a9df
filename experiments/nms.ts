/** Non-maximum suppression on the host, and the MLU model. */
import host from "./nms/host.ts";

export default [host];

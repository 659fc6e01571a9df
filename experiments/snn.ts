/** The simulator and the NIR importer, beside Brian2, snnTorch and Sinabs. */
import cuba from "./snn/cuba.ts";
import frameworks from "./snn/frameworks.ts";

export default [cuba, frameworks];

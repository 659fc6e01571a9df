/** Reads one part of a large edge list. */
import { serve } from "../../core/workers.ts";
import { partReader } from "./edge_parts.ts";

serve(partReader());

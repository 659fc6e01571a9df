export function loadCodeNodes(
  ..._: unknown[]
): Promise<Map<string, import("../kinds/contract.ts").Fire>> {
  throw new Error("todo");
}

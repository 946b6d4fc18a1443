// Writes SPIR-V modules for the cases that no fixture has.

/**
 * A function, or with `isKernel` a kernel. Each of its arrays is an `int[64]`.
 * @typedef {object} Body
 * @property {string} name
 * @property {boolean} [isKernel]
 * @property {string} [annotation]
 * @property {{name: string, annotation: string}[]} [arrays]
 * @property {number[]} [calls] Positions of other functions, each of which is given the first array.
 * @property {{index: number, line: number}} [store] Into the array that it is given.
 * @property {boolean} [leaks] Whether it loads through a pointer that it makes by arithmetic on that array's address.
 */

const Op = {
  Name: 5,
  String: 7,
  Line: 8,
  MemoryModel: 14,
  EntryPoint: 15,
  TypeVoid: 19,
  TypeInt: 21,
  TypeArray: 28,
  TypePointer: 32,
  TypeFunction: 33,
  Constant: 43,
  Function: 54,
  FunctionParameter: 55,
  FunctionEnd: 56,
  FunctionCall: 57,
  Variable: 59,
  Load: 61,
  Store: 62,
  AccessChain: 65,
  Decorate: 71,
  ConvertPtrToU: 117,
  ConvertUToPtr: 120,
  IMul: 132,
  Label: 248,
  Return: 253,
};
const [KERNEL_MODEL, LOCAL, USER_SEMANTIC] = [6, 7, 5635];

/** @param {string} text */
function string(text) {
  const bytes = Buffer.alloc((Buffer.byteLength(text) & ~3) + 4);
  bytes.write(text);
  return Array.from({ length: bytes.length / 4 }, (_, word) => bytes.readUInt32LE(4 * word));
}

/** @param {Body[]} bodies */
export function moduleOf(bodies) {
  let bound = 1;
  const id = () => bound++;
  const [file, nothing, int, length, array, toArray, toInt, signature] = Array.from({ length: 8 }, id);
  const functions = bodies.map(id);
  /** @type {Record<"head" | "names" | "decorations" | "types" | "code", number[][]>} */
  const sections = {
    head: [[Op.MemoryModel, 2, 2]],
    names: [[Op.String, file, ...string("made.cpp")]],
    decorations: [],
    types: [
      [Op.TypeVoid, nothing],
      [Op.TypeInt, int, 32, 0],
      [Op.Constant, int, length, 64],
      [Op.TypeArray, array, int, length],
      [Op.TypePointer, toArray, LOCAL, array],
      [Op.TypePointer, toInt, LOCAL, int],
      [Op.TypeFunction, signature, nothing, toArray],
    ],
    code: [],
  };
  const { head, names, decorations, types, code } = sections;

  /** @param {number} op @param {number} type @param {number[]} operands */
  function value(op, type, ...operands) {
    const result = id();
    (op === Op.Constant ? types : code).push([op, type, result, ...operands]);
    return result;
  }
  /** @param {number} target @param {{name: string, annotation?: string}} described */
  function describe(target, { name, annotation }) {
    names.push([Op.Name, target, ...string(name)]);
    if (annotation) decorations.push([Op.Decorate, target, USER_SEMANTIC, ...string(annotation)]);
    return target;
  }

  for (const [position, body] of bodies.entries()) {
    if (body.isKernel) head.push([Op.EntryPoint, KERNEL_MODEL, functions[position], ...string(body.name)]);
    code.push([Op.Function, nothing, describe(functions[position], body), 0, signature]);
    const given = value(Op.FunctionParameter, toArray);
    code.push([Op.Label, id()]);
    const [first = given] = (body.arrays ?? []).map((each) => describe(value(Op.Variable, toArray, LOCAL), each));
    for (const callee of body.calls ?? []) value(Op.FunctionCall, nothing, functions[callee], first);
    if (body.store) {
      code.push([Op.Line, file, body.store.line, 0]);
      code.push([Op.Store, value(Op.AccessChain, toInt, given, value(Op.Constant, int, body.store.index)), length]);
    }
    if (body.leaks) {
      const address = value(Op.ConvertPtrToU, int, given);
      value(Op.Load, int, value(Op.ConvertUToPtr, toInt, value(Op.IMul, int, address, address)));
    }
    code.push([Op.Return], [Op.FunctionEnd]);
  }
  const words = Object.values(sections).flat().flatMap(([op, ...operands]) => [((operands.length + 1) << 16) | op, ...operands]);
  return Buffer.from(Uint32Array.from([0x07230203, 0x10400, 0, bound, 0, ...words]).buffer);
}

/** One kernel with an array for each name. @param {string} name @param {string[]} arrays @param {string} annotation */
export const kernelOf = (name, arrays, annotation) => moduleOf([{ name, isKernel: true, arrays: arrays.map((array) => ({ name: array, annotation })) }]);

// The browser's own functions, taken before the page can run.
//
// A page may replace any global (`var Symbol = "AAPL"`) and any method of any prototype. Its
// elements hide the members of `document` and of forms by their names (`<form name=cookie>`). So
// once the page runs, these scripts use only what is taken here. That also rules out spreading,
// `for ... of`, `.then` and a string's methods, all of which go through a prototype.
"use strict";

const scope = globalThis;
const { Promise, Proxy, URL, origin, reportError, eval: evaluate } = scope;
const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
const { hasOwn, keys, setPrototypeOf } = Object;
const { max, min, round } = Math;

// An object that inherits nothing, since a page may add to `Object.prototype`.
const bare = (members) => ({ __proto__: null, ...members });
const define = (owner, name, descriptor) => defineProperty(owner, name, bare(descriptor));

// `uncurry(method)(object, ...values)` calls the method on the object.
const uncurry = Function.prototype.bind.bind(Function.prototype.call);

// Return a class's methods and getters as functions: `native(Node, "childNodes").childNodes(node)`.
function native(Class, names) {
  const functions = bare();
  for (const name of names.split(" ")) {
    const { value, get } = getOwnPropertyDescriptor(Class.prototype, name);
    functions[name] = uncurry(value ?? get);
  }
  return functions;
}

// Return a subclass that has its own copies of these methods.
function shielded(Class, names) {
  const Shielded = class extends Class {};
  define(Shielded, Symbol.species, { value: Shielded });
  for (const name of names.split(" ")) {
    define(Shielded.prototype, name, getOwnPropertyDescriptor(Class.prototype, name));
  }
  setPrototypeOf(Shielded.prototype, null);
  return Shielded;
}

const List = shielded(Array, "push at filter find forEach map some every includes reduce sort");
const Map = shielded(scope.Map, "get set has delete clear forEach size");
const Set = shielded(scope.Set, "add has delete clear forEach size");
const WeakMap = shielded(scope.WeakMap, "get set has");

function listOf(items, count = items.length) {
  const list = new List();
  for (let index = 0; index < count; index++) list.push(items[index]);
  return list;
}

const { trim, slice, indexOf } = native(String, "trim slice indexOf");
const { exec } = native(RegExp, "exec");
const { isPrototypeOf } = native(Object, "isPrototypeOf");
const { addEventListener: listen } = native(EventTarget, "addEventListener");
const test = (pattern, text) => exec(pattern, text) != null;

// Have `after(result, object, values)` called whenever a method has been.
function spy(owner, name, after) {
  if (!owner?.[name]) return;
  const call = (method, object, values) => {
    const result = apply(method, object, values);
    after(result, object, values);
    return result;
  };
  owner[name] = new Proxy(owner[name], bare({ apply: call }));
}

// Have `after(object, values)` called whenever a global class has made an object.
function spyOnNew(name, after) {
  if (!scope[name]) return;
  const make = (Class, values, Kind) => {
    const object = construct(Class, values, Kind);
    after(object, values);
    return object;
  };
  scope[name] = new Proxy(scope[name], bare({ construct: make }));
}

// Make a function fit for the crawler to call. DevTools would use a promise's inherited `then`.
const answering = (work) => (...values) =>
  bare({ then: async (resolve, reject) => {
    try {
      resolve(await apply(work, undefined, values));
    } catch (error) {
      reject(error);
    }
  } });

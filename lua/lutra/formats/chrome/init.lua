-- Chrome's Trace Event JSON, as PyTorch, Ascend's tools, clang, Bazel, browsers and many others write it.
local lutra = require "lutra"
local start = require "lutra.formats.chrome.start"

return lutra.format {
  summary = "Chrome's JSON, from PyTorch, Ascend, clang, Bazel, browsers and lutra export",
  detect = start.certainty,
  gives_way = true,
  module = "lutra.formats.chrome.tables",
}

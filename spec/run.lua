-- Runs busted inside the lutra binary: lutra spec/run.lua [BUSTED OPTIONS]
package.path = "./?.lua;" .. package.path
require "lutra" -- before busted, which unloads what a spec file has loaded

-- Specs open damaged traces on purpose. Their warnings are read from `problems`, not printed.
require("lutra.base.settings").log.flush = function() end

table.insert(arg, 1, "--output=plainTerminal")
require "busted.runner" { standalone = false }

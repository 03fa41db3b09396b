-- Runs busted inside the lutra binary: lutra spec/run.lua [BUSTED OPTIONS]
package.path = "./?.lua;" .. package.path
require "lutra" -- before busted, which unloads what a spec file has loaded

table.insert(arg, 1, "--output=plainTerminal")
table.insert(arg, 1, "--helper=spec/support/warnings.lua")
require "busted.runner" { standalone = false }

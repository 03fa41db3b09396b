-- What holds for the whole process.
---@class lutra.Settings
---@field binary string # the running program
---@field home string # the folder that holds the bundled `lua` and `scripts`
---@field strict boolean
---@field exact boolean # write CSV text as it is, even where it looks like a formula
---@field is_batch? boolean # the process runs a shard of a batch
---@field profile? { start: function, finish: function } # under --profile
---@field log lutra.Log # takes the warnings; the command line sets it
local settings = { binary = "", home = "", strict = false, exact = false }

return settings

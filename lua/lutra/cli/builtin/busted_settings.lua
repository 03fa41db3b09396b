-- busted's settings for `lutra test`.
-- Without them it would run the working folder's .busted, and look for modules there.
return { _all = { lpath = "", cpath = "", loaders = { "lua" } } }

-- The names of the slices in which a server runs a binder call's method, as Lua patterns. To add your own:
--   lutra new override models/system/binder_methods
return { "^AIDL::.*[Ss]erver$", "^HIDL::.*[Ss]erver$" }

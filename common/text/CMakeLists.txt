binlogsync_module(text model ICU::uc)

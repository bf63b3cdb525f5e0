# The part of `cmake --install` that depends on the prefix or on the built programs.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)

function(install_text path text)
  message(STATUS "Installing: $ENV{DESTDIR}${prefix}/${path}")
  get_filename_component(folder "${prefix}/${path}" DIRECTORY)
  file(INSTALL DESTINATION "${folder}" TYPE DIRECTORY MESSAGE_NEVER FILES "")
  file(WRITE "$ENV{DESTDIR}${prefix}/${path}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${prefix}/${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${prefix}/${path}" PARENT_SCOPE)
endfunction()

foreach(program ${programs})
  execute_process(COMMAND "${program_folder}/${program}" --man OUTPUT_VARIABLE page COMMAND_ERROR_IS_FATAL ANY)
  install_text(share/man/man1/${program}.1 "${page}")
endforeach()

foreach(name binlog_miner binlog_loader binlog_staging)
  file(READ "${systemd_folder}/${name}.service" unit)
  string(REPLACE "=/usr/bin/" "=${prefix}/bin/" unit "${unit}")
  install_text(lib/systemd/system/${name}.service "${unit}")

  # The template is the same unit for /etc/binlogsync/INSTANCE.yaml.
  string(REPLACE "Description=binlogsync " "Description=binlogsync %i " unit "${unit}")
  string(REPLACE "/binlogsync.yaml" "/%i.yaml" unit "${unit}")
  string(REPLACE "binlog_staging.service" "binlog_staging@%i.service" unit "${unit}")
  string(REPLACE "StateDirectory=binlogsync/binlogsync" "StateDirectory=binlogsync/%i" unit "${unit}")
  string(REPLACE "LoadCredential=binlogsync." "LoadCredential=binlogsync.%i." unit "${unit}")
  install_text(lib/systemd/system/${name}@.service "${unit}")
endforeach()

foreach(name binlogsync-copy@.service binlogsync-copy@.timer)
  file(READ "${systemd_folder}/${name}" unit)
  string(REPLACE "=/usr/bin/" "=${prefix}/bin/" unit "${unit}")
  install_text(lib/systemd/system/${name} "${unit}")
endforeach()

file(READ "${systemd_folder}/tmpfiles.conf" files)
string(REPLACE " /usr/share/" " ${prefix}/share/" files "${files}")
install_text(lib/tmpfiles.d/binlogsync.conf "${files}")

# Only an installation into the running system, where systemd looks, may touch anything outside its prefix.
execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
find_program(sysusers systemd-sysusers)
if(user EQUAL 0 AND sysusers AND "$ENV{DESTDIR}${prefix}" MATCHES "^/usr(/local)?$")
  message(STATUS "Setting up the user binlogsync and /etc/binlogsync")
  execute_process(COMMAND systemd-sysusers binlogsync.conf COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND systemd-tmpfiles --create binlogsync.conf COMMAND_ERROR_IS_FATAL ANY)
  if(IS_DIRECTORY /run/systemd/system)
    execute_process(COMMAND systemctl daemon-reload)
  endif()
endif()

# Puts the page's files inside the program, as cli/viewers/assets.h describes.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS *.html *.css *.js *.svg)
foreach(path ${assets})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${path})
  string(MAKE_C_IDENTIFIER "asset_${name}" symbol)
  string(APPEND contents "__asm__(\".pushsection .rodata\\n${symbol}: .incbin \\\"${path}\\\"\\n"
         "${symbol}_end:\\n.popsection\");\n"
         "__attribute__((visibility(\"hidden\"))) extern const char ${symbol}[], ${symbol}_end[];\n")
  string(APPEND entries "    {\"/${name}\", ${symbol}, ${symbol}_end},\n")
endforeach()
file(CONFIGURE OUTPUT assets.c @ONLY CONTENT
     "#include \"cli/viewers/assets.h\"\n\n@contents@\nconst asset assets[] = {\n@entries@    {0},\n};\n")
add_library(iqflow_assets STATIC ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
iqflow_view(iqflow_assets cli/viewers/assets.h)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/assets.c PROPERTIES OBJECT_DEPENDS "${assets}")

#include "common/text/charset_list.h"

namespace binlogsync::text {
namespace {

// The corrections are what CONVERT(... USING utf8mb4) gave on MySQL 5.7, 8.4 and 9 and on MariaDB 10.11, which agree.
// Those of gb18030 keep its 2005 edition, which the servers follow and newer releases of ICU do not.
constexpr CharsetFacts kCharsets[] = {
    {"armscii8", "general_ci", Form::kSingleByte, "ISO-8859-1",
     "A1=2741 A7 589 29 28 BB AB 2014 2E 55D 2C 2D 55F 2026 55C 55B 55E 531 561 532 562 533 563 534 564 535 565 "
     "536 566 537 567 538 568 539 569 53A 56A 53B 56B 53C 56C 53D 56D 53E 56E 53F 56F 540 570 541 571 542 572 543 "
     "573 544 574 545 575 546 576 547 577 548 578 549 579 54A 57A 54B 57B 54C 57C 54D 57D 54E 57E 54F 57F 550 580 "
     "551 581 552 582 553 583 554 584 555 585 556 586 2019 27"},
    {"ascii", "general_ci", Form::kSingleByte, "US-ASCII"},
    {"binary", "", Form::kBinary},
    {"big5", "chinese_ci", Form::kBig5, "windows-950",
     "A145=2022 A14E=FF64 A15A! A1C2=203E A1C3! A1C5! A1E3=223C A1F2=2641 2609 A1FE-A240! A241=FF0F FF3C A244=A5 "
     "A246=A2 A3 A2CC! A2CE! A3E1! C6A1=30FE 309D 309E 3005 C6A5-C6F7=3041 C6F8-C6FE=30A1 C740-C77E=30A8 "
     "C7A1-C7B0=30E7 414 415 401 C7B4-C7BA=416 C7BB-C7CD=423 451 C7CF-C7E8=436 C7E9-C7F2=2460 C7F3-C7FC=2474 "
     "C7FD-C8FE! F9DD-F9FE!"},
    {"cp1250", "general_ci", Form::kSingleByte, "windows-1250", "81! 83! 88! 90! 98!"},
    {"cp1251", "general_ci", Form::kSingleByte, "windows-1251", "98!"},
    {"cp1256", "general_ci", Form::kSingleByte, "windows-1256", "8A! 8F! 98! 9A! 9F! AA! C0! FF!"},
    {"cp1257", "general_ci", Form::kSingleByte, "windows-1257", "81! 83! 88! 8A! 8C! 90! 98! 9A! 9C! 9F!"},
    {"cp850", "general_ci", Form::kSingleByte, "IBM850"},
    {"cp852", "general_ci", Form::kSingleByte, "IBM852", "AA=AC"},
    {"cp866", "general_ci", Form::kSingleByte, "IBM866", "FC=207F B2"},
    {"cp932", "japanese_ci", Form::kShiftJis, "windows-31j"},
    {"dec8", "swedish_ci", Form::kSingleByte, "ISO-8859-1",
     "A4! A6! A8=A4 AC-AF! B4! B8! BE! D0! D7=152 DD=178 DE! F0! F7=153 FD=FF FE-FF!"},
    {"eucjpms", "japanese_ci", Form::kEucJp, "ibm-954",
     "A1BD=2015 A1C1=FF5E 2225 A1DD=FF0D ADA1-ADB4=2460 ADB5-ADBE=2160 ADC0=3349 3314 3322 334D 3318 3327 3303 "
     "3336 3351 3357 330D 3326 3323 332B 334A 333B ADD0-ADD2=339C 338E 338F 33C4 33A1 ADDF=337B 301D 301F 2116 "
     "33CD 2121 ADE5-ADE9=32A4 3231 3232 3239 337E 337D 337C 2252 2261 222B 222E 2211 221A 22A5 2220 221F 22BF "
     "2235 2229 222A 8FA2C3=FFE4 8FF3A1-8FF3B9! 8FF3F3-8FF3FC=2170 2160 2161 8FF4A1-8FF4A8=2162 FF07 FF02 3231 "
     "2116 2121 70BB 4EFC 50F4 51EC 5307 5324 FA0E 548A 5759 FA0F FA10 589E 5BEC 5CF5 5D53 FA11 5FB7 6085 6120 "
     "654E 663B 6665 FA12 F929 6801 FA13 FA14 6A6B 6AE2 6DF8 6DF2 7028 FA15 FA16 7501 7682 769E FA17 7930 "
     "8FF4D5-8FF4D8=FA18 7AE7 FA1C FA1D 7DA0 7DD6 FA1E 8362 FA1F 85B0 FA20 FA21 8807 FA22 8B7F 8CF4 8D76 "
     "8FF4E9-8FF4EB=FA23 90DE FA26 9115 FA27 FA28 9592 F9DC FA29 973B 974D 9751 8FF4F7-8FF4F9=FA2A 999E 9AD9 9B72 "
     "FA2D 9ED1"},
    {"euckr", "korean_ci", Form::kEucKr, "windows-949", "C9A1-C9FE! FEA1-FEFE!"},
    {"gb18030", "chinese_ci", Form::kGb18030, "gb18030",
     "A6D9-A6DF=E78D A6EC=E794 E795 A6F3=E796 FE59=E81E FE61=E826 FE66=E82B E82C FE6D=E832 FE7E=E843 FE90=E854 "
     "FEA0=E864 82359037-82359039=9FB4 82359130-82359134=9FB7 84318236-84318239=FE10 84318330-84318335=FE14"},
    {"gb2312", "chinese_ci", Form::kGb2312, "GB2312",
     "A2A1-A2B0! A2E3-A2E4! A2EF-A2F0! A2FD-A2FE! A3A7=FF07 A4F4-A4FE! A5F7-A5FE! A6B9-A6C0! A6D9-A6FE! A7C2-A7D0! "
     "A7F2-A7FE! A8BB-A8C4! A8EA-A9A3! A9F0-AFFE! D7FA-D7FE!"},
    {"gbk", "chinese_ci", Form::kGbk, "GBK",
     "A140-A1A0! A240-A2A0! A2AB-A2B0! A2E3-A2E4! A2EF-A2F0! A2FD-A3A0! A440-A4A0! A4F4-A5A0! A5F7-A6A0! "
     "A6B9-A6C0! A6D9-A6DF! A6EC-A6ED! A6F3! A6F6-A7A0! A7C2-A7D0! A7F2-A7FE! A896-A8A0! A8BC! A8BF! A8C1-A8C4! "
     "A8EA-A8FE! A958! A95B! A95D-A95F! A989-A995! A997-A9A3! A9F0-A9FE! AAA1-AAFE! ABA1-ABFE! ACA1-ACFE! "
     "ADA1-ADFE! AEA1-AEFE! AFA1-AFFE! D7FA-D7FE! F8A1-F8FE! F9A1-F9FE! FAA1-FAFE! FBA1-FBFE! FCA1-FCFE! "
     "FDA1-FDFE! FE50-FEFE!"},
    {"geostd8", "general_ci", Form::kSingleByte, "windows-1252",
     "81! 83! 88! 8A! 8C-90! 98-9A! 9C-9F! C0-C6=10D0 10F1 C8-CD=10D7 10F2 CF-D4=10DD 10F3 D6-E1=10E3 10F4 10EF "
     "10F0 10F5 E6-FC! FD=2116 FE-FF!"},
    {"greek", "general_ci", Form::kSingleByte, "ISO-8859-7", "A1=2BD 2BC A4-A5! AA!"},
    {"hebrew", "general_ci", Form::kSingleByte, "ISO-8859-8", "AF=203E"},
    {"hp8", "english_ci", Form::kSingleByte, "hp-roman8", "A0=A0 A9=2CB AF=20A4 AF B3=B0 F3=B5 F6=2014"},
    {"keybcs2", "general_ci", Form::kSingleByte, "IBM437",
     "80=10C 83=10F 85=10E 164 10D 11B 11A 139 CD 13E 13A 8F=C1 91=17E 17D 95=D3 16F DA FD 9B=160 13D DD 158 165 "
     "A4=148 147 16E D4 161 159 155 154 E6=B5"},
    {"koi8r", "general_ci", Form::kSingleByte, "KOI8-R"},
    {"koi8u", "general_ci", Form::kSingleByte, "KOI8-U", "95=2022"},
    {"latin1", "swedish_ci", Form::kSingleByte, "windows-1252"},
    {"latin2", "general_ci", Form::kSingleByte, "ISO-8859-2"},
    {"latin5", "turkish_ci", Form::kSingleByte, "ISO-8859-9"},
    {"latin7", "general_ci", Form::kSingleByte, "ISO-8859-13"},
    {"macce", "general_ci", Form::kSingleByte, "x-mac-centraleurroman"},
    {"macroman", "general_ci", Form::kSingleByte, "macintosh"},
    {"sjis", "japanese_ci", Form::kShiftJis, "Shift_JIS",
     "815F=5C 301C 2016 817C=2212 8191=A2 A3 81CA=AC 8740-879C! ED40-FC4B!"},
    {"swe7", "swedish_ci", Form::kSingleByte, "US-ASCII", "40=C9 5B=C4 D6 C5 DC 60=E9 7B=E4 F6 E5 FC 7F!"},
    {"tis620", "thai_ci", Form::kSingleByte, "iso-8859_11-2001", "A0!"},
    {"ujis", "japanese_ci", Form::kEucJp, "ibm-954", "A1BD=2015 A1C0=5C A1F1=A2 A3 A2CC=AC 8FA2B7=7E 8FF3A1-8FF4F8!"},
    {"ucs2", "general_ci", Form::kUcs2},
    {"utf16", "general_ci", Form::kUtf16},
    {"utf16le", "general_ci", Form::kUtf16Le},
    {"utf32", "general_ci", Form::kUtf32},
    {"utf8mb3", "general_ci", Form::kUtf8Mb3},
    {"utf8mb4", "general_ci", Form::kUtf8},
};

}  // namespace

std::span<const CharsetFacts> AllCharsets() { return kCharsets; }

}  // namespace binlogsync::text

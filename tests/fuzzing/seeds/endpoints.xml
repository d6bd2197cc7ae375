<TEI><teiHeader><listWit><witness xml:id="M1"><abbr>A</abbr></witness><witness xml:id="M2"><abbr>B</abbr></witness><witness xml:id="M3"><abbr>C</abbr></witness></listWit></teiHeader>
<text><p><hi>1</hi><milestone unit="chapter" n="1"/>
<app type="a1" to="#e2"><rdg wit="#M1">om.</rdg><rdg wit="#M2">ante ... omnia</rdg></app>in <app to="#e1"><rdg wit="#M3">et praem. (a.c.)</rdg><rdg wit="#M2">post omnia transp.</rdg></app>principio<anchor xml:id="e1"/> erat omnia<anchor xml:id="e2"/>
<w xml:id="w1">verbum</w> dei<app from="#w1"><rdg wit="#M1">iter. sic</rdg><rdg wit="#M3"><witEnd/></rdg></app></p></text></TEI>

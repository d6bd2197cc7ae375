<TEI xmlns="http://www.tei-c.org/ns/1.0"><ab xml:id="Rom13.5-APP">
<app type="lac" n="Rom13.5"><lem wit="editorial">Whole verse</lem><rdg type="lac" wit="P46">Def.<wit><idno>P46</idno></wit></rdg></app>
<app type="main" n="Rom13.5" from="2" to="4"><lem wit="basetext">διο</lem><rdg n="a" varSeq="1">διο</rdg>
<rdg n="ar" type="subreading" cause="spelling" varSeq="1" wit="02">δ&amp;#803;ιω</rdg><rdg n="b" type="om" varSeq="2" wit="06*">om</rdg></app>
<app type="main" n="Rom13.5" from="5" to="5"><lem type="om" wit="basetext">om</lem><rdg n="a" type="om">om</rdg><rdg n="b" wit="06C2 010">και</rdg><rdg n="zu" wit="02"/></app>
</ab></TEI>

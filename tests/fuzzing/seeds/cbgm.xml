<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><listWit><witness n="A"/><witness n="01"/><witness n="P46"/><witness n="1739"/></listWit></teiHeader>
<text><interpGrp type="weight"><interp xml:id="big"><certainty degree="3"/></interp></interpGrp><body>
<app n="B25K1V1U2" ana="#big"><lem>ο</lem><rdg n="a" wit="A 01*">ο</rdg><rdg n="af" type="defective" wit="01C2">οο</rdg>
<rdg n="b" wit="P46 1739"/><rdg n="b2" type="split" wit="1739"/><witDetail n="zw-a/b" type="ambiguous" target="a b" wit="33V"/>
<note><label>3Jo 1:1/2</label><fs><f name="connectivity"><numeric value="10"/></f></fs>
<graph type="directed"><node n="a"/><node n="af"/><node n="b"/><node n="b2"/><arc from="a" to="af"><label>0</label></arc><arc from="a" to="b"/></graph></note></app>
<app n="B25K1V2U4-6"><rdg n="a" wit="A 01">και</rdg><rdg n="ao" wit="33">κε</rdg><rdg n="a/b" wit="1739">a/b</rdg><rdg n="b" wit="01C*">δε</rdg><witDetail type="lac" wit="P46"/></app>
</body></text></TEI>
